"""Video capture through yt-dlp."""
