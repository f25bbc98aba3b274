"""The errors that DrawnNet raises on purpose. Each message is one line and names the cause."""


class DrawnNetError(Exception):
    """Base of every error below."""


class InputError(DrawnNetError, ValueError):
    """A file, array or option cannot be used."""


class ModelError(DrawnNetError, ValueError):
    """A checkpoint, ONNX file or engine cannot be used."""


class DeviceError(DrawnNetError, RuntimeError):
    """The requested device or backend does not work on this machine."""
