"""The ways to carry out a request: HTTP, the browser, video downloads and protocol plug-ins."""
