#include "reader/model/header.h"

#include "reader/io/stored_pixels.h"

namespace friedel {

void Header::set_image_size(double stated_width, double stated_height) {
  check_image_size(stated_width, stated_height);
  width = static_cast<int>(stated_width);
  height = static_cast<int>(stated_height);
}

}  // namespace friedel
