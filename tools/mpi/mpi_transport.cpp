// The only code that knows MPI. It is a module of its own, which tools/launcher.cpp loads when there are several ranks.
// MPI's default handler of errors ends the whole job, so no result needs checking.

#include <mpi.h>

#include <algorithm>
#include <list>

#include "pipeline/cluster/transport.h"

namespace friedel {
namespace {

/// MPI counts in `int`. So a message travels in pieces of this size, and a shorter one is its last.
constexpr std::size_t piece_bytes = std::size_t{1} << 28;

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void start_sending(Message message) override {
    Outgoing& outgoing = outgoing_.emplace_back(Outgoing{std::move(message.bytes), {}});
    const Payload& bytes = outgoing.bytes;
    for (std::size_t start = 0; start <= bytes.size(); start += piece_bytes) {
      const auto count = static_cast<int>(std::min(piece_bytes, bytes.size() - start));
      MPI_Isend(bytes.data() + start, count, MPI_BYTE, message.rank, static_cast<int>(message.topic), MPI_COMM_WORLD,
                &outgoing.pieces.emplace_back());
    }
  }

  bool is_sending() override {
    outgoing_.remove_if([](Outgoing& outgoing) {
      int is_done = 0;
      MPI_Testall(static_cast<int>(outgoing.pieces.size()), outgoing.pieces.data(), &is_done, MPI_STATUSES_IGNORE);
      return is_done != 0;
    });
    return !outgoing_.empty();
  }

  std::optional<Message> receive() override {
    MPI_Status status;
    int has_come = 0;
    // A probe may only move a message to where the next one finds it.
    for (int probe = 0; probe < 2 && has_come == 0; ++probe)
      MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &has_come, &status);
    if (has_come == 0) return std::nullopt;
    Message message{status.MPI_SOURCE, static_cast<Topic>(status.MPI_TAG), {}};
    while (append_piece(status, message.bytes) == piece_bytes)
      MPI_Probe(status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD, &status);
    return message;
  }

  void finish() override { MPI_Finalize(); }
  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  struct Outgoing {
    Payload bytes;
    std::vector<MPI_Request> pieces;
  };

  static std::size_t append_piece(const MPI_Status& status, Payload& bytes) {
    int count = 0;
    MPI_Get_count(&status, MPI_BYTE, &count);
    const std::size_t start = bytes.size();
    bytes.resize(start + count);
    MPI_Recv(bytes.data() + start, count, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG, MPI_COMM_WORLD,
             MPI_STATUS_IGNORE);
    return count;
  }

  int rank_ = 0, size_ = 1;
  std::list<Outgoing> outgoing_;
};

}  // namespace
}  // namespace friedel

/// Null if this MPI cannot be called from a second thread.
extern "C" [[gnu::visibility("default")]] friedel::Transport* friedel_start_transport() {
  int provided = 0;
  MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided);
  return provided >= MPI_THREAD_SERIALIZED ? new friedel::MpiTransport : nullptr;
}
