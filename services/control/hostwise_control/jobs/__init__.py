"""Jobs: taking in seeds, applying limits, and finding out when a job has ended."""
