"""Stand-ins for the controllers of Kubeflow's kinds and of JobSet, for tests."""
