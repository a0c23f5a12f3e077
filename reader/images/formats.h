#pragma once

#include <string>
#include <string_view>

#include "reader/images/image_file.h"
#include "reader/io/input_file.h"

/// The parsers of single images. `start` holds the file's first bytes. All throw CorruptDataError.
namespace friedel {

ImageFile parse_cbf(InputFile& file, std::string start);

/// Takes what it knows from the "# Key value" lines that DECTRIS detectors write into CBF and TIFF files.
void parse_pilatus_header(std::string_view lines, Header& header);

/// Takes the beam, the axes and the detector's response from a CBF file's CIF text.
void parse_imgcif(std::string_view cif, Header& header);

/// Reads on until `start` holds `marker`, and returns where.
std::size_t read_header_until(InputFile& file, std::string& start, std::string_view marker);

}  // namespace friedel
