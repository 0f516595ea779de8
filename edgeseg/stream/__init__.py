"""Frame after frame from a camera, with one plan and ids that last."""
