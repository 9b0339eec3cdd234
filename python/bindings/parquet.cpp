// io/parquet.h through pyarrow. These definitions keep the library's own, and so a second Arrow, out of the extension.

#include "io/parquet.h"

#include "core/fail.h"
#include "data.h"
#include "engine_call.h"

namespace graphfit {
namespace {

py::object pyarrows(const char* name) { return py::module_::import("graphfit._data.parquet").attr(name); }

class PyarrowWriter final : public ParquetWriter {
 public:
  explicit PyarrowWriter(const std::filesystem::path& path)
      : writer_(python::share(pyarrows("Writer")(py::bytes(path.string())))) {}

  void append(const std::vector<ParquetColumn>& rows) override {
    const py::gil_scoped_acquire gil;
    writer_->attr("append")(python::as_columns(rows));
  }
  void finish() override {
    const py::gil_scoped_acquire gil;
    writer_->attr("finish")();
  }

 private:
  python::SharedObject writer_;
};

}  // namespace

ArrowArrayStream open_parquet(std::string bytes, const std::string& name) {
  const py::gil_scoped_acquire gil;
  const py::object batches = pyarrows("open_batches")(py::bytes(std::exchange(bytes, {})));
  if (py::isinstance<py::str>(batches)) fail("{}: is no whole Parquet file: {}", name, batches.cast<std::string>());
  return python::take_stream(batches);
}

std::unique_ptr<ParquetWriter> create_parquet(const std::filesystem::path& path) {
  const py::gil_scoped_acquire gil;
  return std::make_unique<PyarrowWriter>(path);
}

py::list python::as_columns(const std::vector<ParquetColumn>& columns) {
  py::list found;
  for (const ParquetColumn& column : columns) {
    py::list texts;
    for (const std::string& text : column.texts)
      texts.append(py::reinterpret_steal<py::str>(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace")));
    const py::bytearray numbers(reinterpret_cast<const char*>(column.numbers.data()),
                                sizeof(float) * column.numbers.size());
    found.append(py::make_tuple(column.name, column.is_text ? py::object(texts) : py::object(numbers)));
  }
  return found;
}

}  // namespace graphfit
