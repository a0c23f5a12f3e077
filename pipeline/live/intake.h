#pragma once

#include <deque>
#include <functional>

#include "pipeline/live/analysis.h"
#include "pipeline/live/frame_store.h"
#include "pipeline/live/service_options.h"

namespace friedel::live {

/// Sorts a stream's messages into series, and decides when each has ended. For one thread.
class Intake {
 public:
  struct Parts {
    Ledger& ledger;
    FrameBuffer& buffer;
    FrameStore* store;  ///< Null if the writer is off
    Analysis& analysis;
    /// A series that the intake holds, with the next number and the current settings.
    std::function<SeriesRef(SeriesStatus)> begin_series;
    Release release;
  };

  Intake(const ServiceOptions& options, Parts parts) : options_(options), parts_(std::move(parts)) {}

  /// Waits while the buffer is full.
  void accept(StreamMessage message, MessageMemory memory);
  /// Ends the series that have been quiet for long enough.
  void tick();
  void end_all();

 private:
  /// A series from the sender's side.
  struct Sending {
    StreamStart start;
    SeriesRef series;  ///< Null once it has ended
    /// Of each frame's bytes, to tell a repeat from another frame. Zero where none has come.
    std::vector<std::uint32_t> fingerprints;
    int received = 0, received_before = 0;  ///< By this series, and by those that it continues
    bool has_end = false, has_successor = false;
    double active_at = 0;

    bool is_complete() const { return start.frame_count > 0 && received_before + received >= start.frame_count; }
    std::uint32_t fingerprint_of(int frame) const { return frame < std::ssize(fingerprints) ? fingerprints[frame] : 0; }
  };

  void on_start(StreamStart start);
  void on_image(const StreamImage& image, MessageMemory memory);
  void on_end(StreamEnd end);

  Sending* find(const SeriesId& id);
  Sending& add_sending(StreamStart start);
  void begin(Sending& sending);
  /// Null if the frame repeats one of a series that has ended.
  Sending* sending_for(const StreamImage& image);
  void set_up(Sending& sending, const StreamImage& first);
  void admit(Sending& sending, int frame, Pixels pixels, std::size_t held_bytes);
  void hold_back_while_full();
  void end(Sending& sending);
  /// Seconds, without those in which the sender was held back.
  double clock() const { return elapsed_seconds() - held_back_; }

  const ServiceOptions& options_;
  const Parts parts_;
  std::deque<Sending> sendings_;  ///< The latest few, oldest first
  double held_back_ = 0;
};

}  // namespace friedel::live
