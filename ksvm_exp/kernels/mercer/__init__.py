"""Is this function a kernel, and what is its spectrum?"""
