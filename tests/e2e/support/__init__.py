"""What the end-to-end tests share. The fixtures in tests/conftest.py are the way in."""
