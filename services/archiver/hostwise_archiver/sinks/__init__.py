"""Where captures and documents are written."""
