"""Video capture through yt-dlp."""

from hostwise_schemas.reasons import Reason

EXCLUDED = (Reason.BLOCKED, Reason.TYPE_NOT_CAPTURED)
"""What the job's own rules leave out is not missing."""
