"""Learning and tidying: the work that may ask a model. It writes only through the operations."""
