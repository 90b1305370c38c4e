"""The Lab screen: lessons and user-defined experiments."""
