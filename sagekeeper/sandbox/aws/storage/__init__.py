"""Where models come from, and where their containers write: S3, ECR and CloudWatch Logs."""
