"""Tensors to and from the real NumPy. Usage: LIBRARY=libdlpack_numpy.so with_numpy.py"""

import os
import pathlib
import sys
import unittest

import numpy

sys.dont_write_bytecode = True
sys.path.insert(0, str(pathlib.Path(__file__).resolve().parents[2] / "examples"))
import dlpack_numpy

library = dlpack_numpy.Library(os.environ["LIBRARY"])


def is_mapped(address):
    ranges = [line.split()[0].split("-") for line in pathlib.Path("/proc/self/maps").read_text().splitlines()]
    return any(int(start, 16) <= address < int(end, 16) for start, end in ranges)


class NumPy(unittest.TestCase):
    def test_a_buffer_arrives_without_a_copy_and_goes_with_its_array(self):
        table, address = library.make_table(3000, 4000)
        self.assertEqual((table.shape, table.dtype, table.ctypes.data), ((3000, 4000), numpy.float32, address))
        self.assertTrue((table == numpy.outer(range(3000), range(4000))).all())
        row = table[7]
        del table
        self.assertEqual(row[6], 42)
        del row
        self.assertFalse(is_mapped(address + 24_000_000))

    def test_an_array_is_changed_in_place_and_given_back(self):
        whole = numpy.arange(12, dtype=numpy.float32).reshape(4, 3)
        middle = whole[1:3]
        references = sys.getrefcount(middle)
        self.assertTrue(library.negate_in_place(middle))
        self.assertEqual(whole[:, 1].tolist(), [1, -4, -7, 10])
        self.assertEqual(sys.getrefcount(middle), references)

    def test_what_a_buffer_cannot_be_is_refused(self):
        for array in numpy.ones(4), numpy.ones(8, numpy.float32)[::2], numpy.ones((2, 3), numpy.float32).T:
            references = sys.getrefcount(array)
            self.assertFalse(library.negate_in_place(array))
            self.assertTrue((array == 1).all())
            self.assertEqual(sys.getrefcount(array), references)


if __name__ == "__main__":
    unittest.main()
