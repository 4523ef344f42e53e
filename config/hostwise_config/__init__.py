"""What people write, made ready for the services: settings, job files and seed lists."""
