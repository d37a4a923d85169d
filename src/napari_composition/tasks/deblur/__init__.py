"""Blind deblurring (Michaeli and Irani 2014), and deconvolution."""
