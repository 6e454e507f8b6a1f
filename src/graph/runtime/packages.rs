//! Gets onnxruntime's shared libraries, and CUDA's, out of their makers' Python packages and into the user's cache.

use std::{
    env, fs, io,
    path::{Path, PathBuf},
    process::{Command, Stdio},
};

use anyhow::{Context, Result, ensure};

/// The wheels for one platform and device. Only their shared libraries are used, so the Python version is arbitrary.
pub struct Build {
    os: &'static str,
    arch: &'static str,
    platforms: &'static [&'static str],
    /// Each one's requirement and SHA-256.
    wheels: &'static [(&'static str, &'static str)],
    /// In the cache. It must change with the wheels.
    folder: &'static str,
    /// What onnxruntime asks for by name alone, and would not look for beside itself.
    preloaded: &'static [&'static str],
    library: &'static str,
}

const LINUX: Build = Build {
    os: "linux",
    arch: "x86_64",
    platforms: &["manylinux_2_28_x86_64"],
    wheels: &[("onnxruntime==1.32.0", "99e1074c4b2197accd5073052a465361be17b89c093b8ffb6e6bd8f986c52df8")],
    folder: "onnxruntime-1.32.0",
    preloaded: &[],
    library: "libonnxruntime.so.1.32.0",
};

pub const CPU: [Build; 3] = [
    LINUX,
    Build {
        arch: "aarch64",
        platforms: &["manylinux_2_28_aarch64"],
        wheels: &[("onnxruntime==1.32.0", "e36c187006e7a7c8b8d6d57f1a209dd63f52430dca6c282b177718ad6b841054")],
        ..LINUX
    },
    Build {
        os: "macos",
        arch: "aarch64",
        platforms: &["macosx_14_0_arm64"],
        wheels: &[("onnxruntime==1.32.0", "d52510bbbcc880c13b826f7d75cdf33ac5cf0bb864d960000fc29ce73f0cb83e")],
        library: "libonnxruntime.1.32.0.dylib",
        ..LINUX
    },
];

/// With onnxruntime's `cuda` and `cudnn` extras, less cuFFT, which loads only for operators that no graph here has.
pub const CUDA: [Build; 1] = [Build {
    platforms: &["manylinux_2_28_x86_64", "manylinux_2_27_x86_64", "manylinux2014_x86_64"],
    wheels: &[
        ("onnxruntime-gpu==1.32.0", "09637f3e38a1addc308dec5ef825a36eeb786e9615f45ec76aa29909df5cdd36"),
        ("nvidia-cuda-runtime==13.0.96", "7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548"),
        ("nvidia-cublas==13.1.0.3", "ee8722c1f0145ab246bccb9e452153b5e0515fd094c3678df50b2a0888b8b171"),
        ("nvidia-curand==10.4.0.35", "1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc"),
        ("nvidia-cudnn-cu13==9.15.1.9", "ebc9a647918df0d7298d67cfaf41579fd4c78ead9aba246f5ad9414d61b9ec4c"),
        ("nvidia-cuda-nvrtc==13.0.88", "ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575"),
    ],
    folder: "onnxruntime-gpu-1.32.0",
    preloaded: &["libcudart.so.13", "libcublas.so.13", "libcurand.so.10", "libnvrtc.so.13", "libcudnn.so.9"],
    ..LINUX
}];

/// Returns the path of onnxruntime's library, once all that it needs is loaded.
pub fn prepare(builds: &[Build]) -> Result<PathBuf> {
    let (build, folder) = fetch(builds)?;
    for name in build.preloaded {
        ort::util::preload_dylib(folder.join(name)).with_context(|| format!("cannot load {name}"))?;
    }
    Ok(folder.join(build.library))
}

/// Downloads this platform's build unless the cache has it, and returns it with its folder.
pub fn fetch(builds: &[Build]) -> Result<(&Build, PathBuf)> {
    let build = builds
        .iter()
        .find(|build| (build.os, build.arch) == (env::consts::OS, env::consts::ARCH))
        .context("there is no onnxruntime package for this platform; set ORT_DYLIB_PATH to its shared library")?;
    let cache = dirs::cache_dir().context("there is no cache folder; set HOME or ORT_DYLIB_PATH")?;
    let folder = cache.join("parlance").join(build.folder);
    if !folder.join(build.library).exists() {
        install(build, &folder).context(
            "cannot get onnxruntime; install Python 3 with pip, or set ORT_DYLIB_PATH to onnxruntime's shared library",
        )?;
    }
    Ok((build, folder))
}

fn install(build: &Build, folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    // Another server may be installing it, and then loads a library that must not be replaced.
    let turn = fs::File::create(folder.join("lock"))?;
    turn.lock()?;
    if folder.join(build.library).exists() {
        return Ok(());
    }
    let scratch = tempfile::tempdir_in(folder)?;
    let mut names = vec![];
    for wheel in download(build, scratch.path())? {
        names.extend(unpack(&wheel, scratch.path())?);
    }
    // onnxruntime's own library goes last, so that it stands for all of them.
    names.sort_by_key(|name| name == build.library);
    Ok(names.iter().try_for_each(|name| fs::rename(scratch.path().join(name), folder.join(name)))?)
}

/// Uses pip, which knows the user's index and proxy, shows a progress bar and checks the hashes.
fn download(build: &Build, scratch: &Path) -> Result<Vec<PathBuf>> {
    let (requirements, wheels) = (scratch.join("requirements.txt"), scratch.join("wheels"));
    let lines: Vec<_> = build.wheels.iter().map(|(package, hash)| format!("{package} --hash=sha256:{hash}")).collect();
    fs::write(&requirements, lines.join("\n"))?;
    let status = Command::new("python3")
        .args(["-m", "pip", "download", "--no-deps", "--only-binary=:all:", "--disable-pip-version-check"])
        .args(build.platforms.iter().flat_map(|platform| ["--platform", platform]))
        .args(["--python-version=3.12", "--dest"])
        .arg(&wheels)
        .arg("--requirement")
        .arg(&requirements)
        .stdin(Stdio::null())
        .stdout(io::stderr())
        .status()
        .context("cannot run python3")?;
    ensure!(status.success(), "pip failed ({status})");
    fs::read_dir(wheels)?.map(|entry| Ok(entry?.path())).collect()
}

/// Puts a wheel's shared libraries in `folder`, and returns their names.
fn unpack(wheel: &Path, folder: &Path) -> Result<Vec<String>> {
    let (mut archive, mut names) = (zip::ZipArchive::new(fs::File::open(wheel)?)?, vec![]);
    for index in 0..archive.len() {
        let mut entry = archive.by_index(index)?;
        let name = entry.mangled_name()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if name.starts_with("lib") && (name.contains(".so") || name.ends_with(".dylib")) {
            let mut file = fs::File::create(folder.join(&name))?;
            io::copy(&mut entry, &mut file)?;
            file.sync_all()?;
            names.push(name);
        }
    }
    Ok(names)
}
