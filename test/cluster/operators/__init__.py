"""A stand-in for Kubeflow's training operator (v1.9, PyTorchJob only), for tests."""
