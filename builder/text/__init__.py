"""A report is read into observations, and statements are written from them. docs/method.md gives the steps."""
