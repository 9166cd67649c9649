"""`RouterMiddleware`, `FuseMiddleware`, and the plain functions that both graphs call."""
