"""What the tests share: a capture builder, the corpus, and XProf as an oracle."""
