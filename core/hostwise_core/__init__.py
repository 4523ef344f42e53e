"""What the services share and what knows no transport: URLs, scope, content, the store, plug-in bases."""
