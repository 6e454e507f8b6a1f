//! The device that the tests run on.

use clap::ValueEnum;
use parlance::model::{Device, DeviceChoice, device, load_runtime};

/// `cpu`, unless `TEST_DEVICE` is `cuda`.
pub fn device_under_test() -> String {
    std::env::var("TEST_DEVICE").unwrap_or_else(|_| "cpu".into())
}

/// A process has one device, so a test of the library calls this before it makes a session.
pub fn load_device_under_test() {
    let choice = DeviceChoice::from_str(&device_under_test(), false).unwrap();
    load_runtime(choice, None).unwrap();
    assert_eq!(device().unwrap() == Device::Cuda, choice == DeviceChoice::Cuda, "another test has chosen the CPU");
}
