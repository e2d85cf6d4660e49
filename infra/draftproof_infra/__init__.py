"""The two homes of the stack: AWS and one machine."""
