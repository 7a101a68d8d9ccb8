"""What SageMaker has."""
