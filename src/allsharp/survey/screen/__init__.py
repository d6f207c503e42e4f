"""What the frames show about themselves: exposure, noise, strays, order and the sensor's marks."""
