file(GLOB tests CONFIGURE_DEPENDS test_*.c)
