"""What `cmi table` needs around the estimators: from a file to a scored and stored model."""
