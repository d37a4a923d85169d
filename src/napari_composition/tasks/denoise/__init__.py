"""Blind denoising by patch recurrence."""
