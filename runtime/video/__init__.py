"""Following one drawing through the frames of a camera or a video."""
