"""A model as SQL, a workbook or plain Python."""
