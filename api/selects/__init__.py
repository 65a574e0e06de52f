"""The queries behind the tables and charts that the API, the commands and the app give."""
