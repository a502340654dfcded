#pragma once

#include <thresher/io/block_packer.hpp>
#include <thresher/io/hdf5/types.hpp>
#include <thresher/io/stretches.hpp>

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::hdf5 {

/// Says what to make of data that is seen never to have been written.
enum class Unwritten : std::uint8_t {
  refuse,    // unless the dataset has a fill value of its own
  all_ones,  // every bit set, or else listed as a hole
};

/// Lists the elements that a read found without a stored value. A frame is a dataset's last two dimensions,
/// or the last one if it has only two.
struct Holes {
  /// These should have had one.
  Stretches lost;
  /// These lie between the modules of a virtual dataset, where no frame has a source.
  Stretches gaps;

  /// Adds those of `other` that lie in `window`, with `shift` added to each.
  void add(Holes const& other, Stretch window, std::int64_t shift) {
    add_within(other.lost, window, shift, lost);
    add_within(other.gaps, window, shift, gaps);
  }
};

/// Describes a part of each frame of a virtual dataset that has sources of its own, such as a detector's module.
struct Module {
  Stretches area;
  std::filesystem::path first_file;
};

/// Reads the bytes of a dataset in the quickest way, from any number of threads.
class Storage {
 public:
  static constexpr std::int64_t max_size = std::int64_t{1} << 48;

  /// `depth` counts the virtual datasets that led here.
  static std::unique_ptr<Storage> open(Node const& dataset, Delivery const& delivery,
                                       Unwritten unwritten = Unwritten::refuse, int depth = 0);

  Storage(Storage const&) = delete;
  Storage& operator=(Storage const&) = delete;
  virtual ~Storage() = default;

  /// Fills `out` with the elements from `first` on, which must start and end at multiples of `grain`.
  void read(std::int64_t first, std::span<std::byte> out) const { read_with_holes(first, out); }
  /// Does the same, and says which of them were never written.
  Holes read_with_holes(std::int64_t first, std::span<std::byte> out) const;
  /// Fills one part after the other with the elements from `first` on, straight from the file and at any grain. Returns
  /// false unless they all are stored as they are delivered, and were written; only `read_with_holes` can then tell.
  bool scatter(std::int64_t first, std::span<std::span<std::byte> const> parts) const;
  /// Gives `packer` the chunks of those elements as they are stored. Returns false unless each is one `frame` of so
  /// many elements, and is taken.
  virtual bool pack(Stretch /*elements*/, std::int64_t /*frame*/, BlockPacker& /*packer*/) const { return false; }
  /// A grain is one step along the first dimension, or one frame of a dataset with more than three.
  virtual std::int64_t grain() const { return elements_from(slice_axis() + 1); }
  std::int64_t size() const { return elements_from(0); }
  virtual std::string describe() const = 0;
  /// They come in the order of their first mappings. Only a storage that was opened for `Unwritten::all_ones` lists
  /// them.
  virtual std::vector<Module> modules() const { return {}; }
  /// Lists every file that the bytes come from.
  virtual std::vector<std::filesystem::path> files() const { return {dataset_.physical_file()}; }
  /// Returns the places in a frame that no module covers.
  virtual Stretches gaps() const { return {}; }
  /// Says whether some of its sources, at any depth, are virtual datasets with gaps of their own.
  virtual bool has_gaps_in_sources() const { return false; }

 protected:
  Storage(Node dataset, Delivery delivery, Unwritten unwritten);

  /// Does the work of `read`, and adds to `holes` in any order.
  virtual void fetch(std::int64_t first, std::span<std::byte> out, Holes& holes) const = 0;

  /// Describes elements that follow each other in a file, just as they are delivered.
  struct Extent {
    int descriptor = -1;
    std::int64_t address = 0;
    std::int64_t elements = 0;
  };
  /// Returns the extent that starts with element `first`, which is empty if there is none.
  virtual Extent extent_from(std::int64_t /*first*/) const { return {}; }

  Node const& dataset() const { return dataset_; }
  Delivery const& delivery() const { return delivery_; }
  std::int64_t element_bytes() const { return static_cast<std::int64_t>(delivery_.type.bytes); }
  std::vector<std::int64_t> const& shape() const { return shape_; }
  /// Multiplies the dimensions from `axis` on.
  std::int64_t elements_from(std::size_t axis) const;
  /// Returns the dimension along which one step is a grain.
  std::size_t slice_axis() const { return std::max<std::size_t>(shape_.size(), 3) - 3; }
  std::vector<hsize_t> coordinates_of(std::int64_t position) const;
  Unwritten unwritten() const { return unwritten_; }

  /// Sets every bit, or throws with the text that `refusal` returns.
  template <class Refusal>
  void fill_unwritten(std::span<std::byte> out, Refusal const& refusal) const {
    if (unwritten_ == Unwritten::refuse) throw Error(dataset_.where(), refusal());
    std::ranges::fill(out, std::byte{0xFF});
  }

  /// Leaves the work to HDF5, under its lock.
  void read_with_library(std::int64_t first, std::span<std::byte> out) const;

 private:
  static std::unique_ptr<Storage> for_layout(Node const& dataset, Delivery const& delivery, Unwritten unwritten,
                                             hid_t creation, int depth);
  bool starts_a_filled_frame(std::int64_t first, std::span<std::byte const> elements) const;
  void note_filled_frames(std::int64_t first, std::span<std::byte const> elements, Holes& holes) const;

  Node dataset_;
  Delivery delivery_;
  Unwritten unwritten_;
  std::vector<std::int64_t> shape_;
  std::vector<std::byte> fill_;  // The element that marks a frame as never written, if there is one.
};

/// Throws if they are more than `Storage::max_size`.
std::int64_t count_elements(std::vector<std::int64_t> const& shape, std::string const& where);

/// Says whether the writer chose what unwritten elements read as. If not, they are the trace of an interrupted write.
bool has_own_fill_value(hid_t creation_properties);

}  // namespace thresher::io::hdf5
