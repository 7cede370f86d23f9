#pragma once

#include "search/suggester.hpp"
