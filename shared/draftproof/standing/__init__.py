"""Where a pilot stands, in plain words and pictures, for the HTML report and the console alike."""
