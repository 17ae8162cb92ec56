"""Adapters that translate between a platform and the runtime, and do nothing else."""
