"""libampdc through ctypes, which needs no compiler."""

import ctypes
import re
import weakref
from ctypes import POINTER, byref, c_char_p, c_double, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

import numpy as np

from ampdc_c import _context

PACKAGE = Path(_context.__file__).parent
HEADER = (PACKAGE / "include" / "ampdc.h").read_text()
CONSTANTS = {name: int(value) for name, value in re.findall(r"AMPDC_(\w+) =? ?(\d+)", HEADER)}

[_PATH] = [path for kind in ("so", "dylib", "dll") for path in PACKAGE.glob(f"library/*.{kind}")]
library = ctypes.CDLL(str(_PATH))
library.ampdc_context_new.restype = c_void_p
library.ampdc_get_level_counts.restype = POINTER(c_int32)
for _name in ("message", "get_column_name", "get_cluster_name"):
    getattr(library, f"ampdc_{_name}").restype = c_char_p


def make_pointer_array(arrays):
    return (c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


class CModel:
    """An ampdc_context and an ampdc_model. A failed call raises ValueError with its message."""

    def __init__(self, buffer=None):
        self.context, self.model = c_void_p(library.ampdc_context_new()), c_void_p()
        weakref.finalize(self, library.ampdc_context_free, self.context)
        weakref.finalize(self, library.ampdc_model_free, self.model)
        if buffer is not None:
            self.call("model_deserialize", buffer, c_size_t(len(buffer)), byref(self.model))

    def call(self, name, *arguments):
        if getattr(library, f"ampdc_{name}")(self.context, *arguments):
            raise ValueError(library.ampdc_message(self.context).decode())

    def get_value(self, name, *arguments):
        return getattr(library, f"ampdc_{name}")(self.model, *arguments)

    def set_option(self, name, value):
        self.call("set", CONSTANTS[name], c_double(value))

    def make_table(self, numbers, codes, n_levels):
        """Return an ampdc_table that keeps its columns alive."""
        numbers = [np.ascontiguousarray(column, np.float64) for column in numbers]
        codes = [np.ascontiguousarray(column, np.int32) for column in codes]
        table = type("Table", (c_void_p,), {})()
        table.columns = numbers + codes
        table.n_rows = len(table.columns[0])
        self.call(
            "table_new",
            c_int64(table.n_rows),
            *(len(numbers), make_pointer_array(numbers), len(codes), make_pointer_array(codes)),
            n_levels,
            byref(table),
        )
        weakref.finalize(table, library.ampdc_table_free, c_void_p(table.value))
        return table

    def get_column_names(self, kind):
        kind = CONSTANTS[kind]
        count = self.get_value("count_columns", kind)
        return [self.get_value("get_column_name", kind, column) for column in range(count)]

    def find_level(self, column, text):
        code = c_int32()
        self.call("find_level", self.model, column, text and text.encode(), byref(code))
        return code.value

    def encode_rows(self, rows):
        """Return the table of an exported model, given numbers or strings by column name."""
        numbers = [rows[name.decode()] for name in self.get_column_names("NUMERIC")]
        codes = [
            [self.find_level(column, text or None) for text in rows[name.decode()]]
            for column, name in enumerate(self.get_column_names("CATEGORICAL"))
        ]
        return self.make_table(numbers, codes, self.get_value("get_level_counts"))

    def predict(self, table):
        labels = np.empty(table.n_rows, np.int32)
        self.call("predict", self.model, table, labels.ctypes)
        return labels

    def compute_scores(self, table):
        scores = np.empty(table.n_rows, np.float32)
        probabilities = np.full((table.n_rows, self.get_value("n_clusters")), np.nan)
        self.call("score", self.model, table, scores.ctypes, probabilities.ctypes)
        return scores, probabilities

    def serialize(self):
        size = c_size_t()
        self.call("model_serialize", self.model, None, c_size_t(0), byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        self.call("model_serialize", self.model, buffer, size, byref(size))
        return buffer.raw
