"""Checks what sagekeeper believes about AWS, in plain boto3 and with none of the service's code."""
