"""dlpack_numpy.py LIBRARY: passes tensors between NumPy and dlpack_numpy.cpp."""

import ctypes
import sys

import numpy

FRESH, USED = b"dltensor", b"used_dltensor"  # a capsule keeps the address of its name


def declare(function, result, *parameters):
    function.restype, function.argtypes = result, parameters
    return function


api = ctypes.pythonapi
wrap = declare(api.PyCapsule_New, ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)
unwrap = declare(api.PyCapsule_GetPointer, ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
rename = declare(api.PyCapsule_SetName, ctypes.c_int, ctypes.py_object, ctypes.c_char_p)


class Tensor:
    """What numpy.from_dlpack takes, once. NumPy calls the tensor's deleter when its array goes."""

    def __init__(self, pointer):
        self.capsule = wrap(pointer, FRESH, None)

    def __dlpack__(self, **options):
        return self.capsule

    def __dlpack_device__(self):
        return 1, 0  # the CPU


class Library:
    def __init__(self, path):
        loaded = ctypes.CDLL(path)
        self._make = declare(loaded.make_table, ctypes.c_void_p, ctypes.c_uint16, ctypes.c_uint16, ctypes.c_void_p)
        self._negate = declare(loaded.negate_in_place, ctypes.c_bool, ctypes.c_void_p)

    def make_table(self, rows, columns):
        """The array, and the address at which the kernel wrote it."""
        address = ctypes.c_uint64()
        return numpy.from_dlpack(Tensor(self._make(rows, columns, ctypes.byref(address)))), address.value

    def negate_in_place(self, array):
        capsule = array.__dlpack__()
        pointer = unwrap(capsule, FRESH)
        rename(capsule, USED)
        return self._negate(pointer)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    library = Library(sys.argv[1])
    print(library.make_table(3, 5)[0])
    own = numpy.arange(4, dtype=numpy.float32)
    library.negate_in_place(own)
    print(own)
