"""The pages and endpoint that show charts with their labels, predictions and highlights."""
