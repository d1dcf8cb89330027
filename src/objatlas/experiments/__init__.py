"""Collections and experiments built on the public interface."""
