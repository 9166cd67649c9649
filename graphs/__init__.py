"""The router, the policy and the three graphs."""
