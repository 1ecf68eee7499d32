"""The chart list, the chart page and the page for a pasted note."""
