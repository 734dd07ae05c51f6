"""The pure rules that only learning and tidying use."""
