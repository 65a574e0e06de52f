"""Nsight Systems and rocprofv3, which record kernels, their launches and ranges on threads."""
