#pragma once

#include "search/spec_checks/spec_checks.hpp"
