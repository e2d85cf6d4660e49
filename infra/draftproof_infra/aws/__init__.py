"""The stack on AWS, as a CDK app."""
