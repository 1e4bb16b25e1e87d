"""Publishes the cameras' events for Home Assistant and the like."""
