//! A frozen matrix, and the forms of it that sessions share.

use std::{
    io,
    ops::Range,
    sync::{Arc, Weak},
};

use parking_lot::Mutex;

use super::{
    Precision, Resident,
    cpu::{Basis, Columns, Matrix, Table},
};

type Read = dyn Fn(Range<usize>) -> io::Result<Vec<f32>> + Send + Sync;

/// A matrix with one row for each output, as PyTorch stores a linear layer.
///
/// The f32 values stay in their file. Each other form is made when a graph first needs it, and lives as long as any
/// session uses it.
pub struct Weight {
    name: String,
    shape: [usize; 2],
    read: Box<Read>,
    forward: Mutex<Weak<Matrix>>,
    transposed: Mutex<Weak<Matrix>>,
    head: Mutex<Weak<Matrix>>,
    table: Mutex<Weak<Table>>,
    /// In f32 and in f16.
    residents: [Mutex<Weak<Resident>>; 2],
}

impl Weight {
    /// `read` returns a range of the values, counted row by row.
    pub fn new(
        name: &str,
        shape: [usize; 2],
        read: impl Fn(Range<usize>) -> io::Result<Vec<f32>> + Send + Sync + 'static,
    ) -> Arc<Self> {
        let (forward, transposed, head, table, residents) = Default::default();
        Arc::new(Self { name: name.into(), shape, read: Box::new(read), forward, transposed, head, table, residents })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    /// Outputs, then inputs.
    pub fn shape(&self) -> [usize; 2] {
        self.shape
    }

    pub fn read_all(&self) -> io::Result<Vec<f32>> {
        self.read_rows(0..self.shape[0])
    }

    pub fn read_rows(&self, rows: Range<usize>) -> io::Result<Vec<f32>> {
        (self.read)(rows.start * self.shape[1]..rows.end * self.shape[1])
    }

    pub fn root_mean_square(&self) -> io::Result<f32> {
        let mut squares = 0.0;
        self.for_each_row(|_, row| squares += f64::from(row.iter().map(|value| value * value).sum::<f32>()))?;
        Ok((squares / (self.shape[0] * self.shape[1]) as f64).sqrt() as f32)
    }

    /// An input that is mostly zeros keeps its basis, so that the product can skip them.
    pub(super) fn forward(&self, is_input_sparse: bool) -> io::Result<Arc<Matrix>> {
        shared(&self.forward, || {
            let basis = if is_input_sparse { None } else { Some(Basis::for_layer(&self.columns()?).into()) };
            let mut matrix = Matrix::zeros(self.shape, basis);
            self.for_each_row(|index, row| matrix.set_row(index, row))?;
            Ok(matrix)
        })
    }

    pub(super) fn transposed(&self) -> io::Result<Arc<Matrix>> {
        shared(&self.transposed, || Ok(Matrix::transposed(self.shape, &self.read_all()?)))
    }

    /// As an output projection: without its columns' means, which the softmax ignores.
    pub(super) fn head(&self) -> io::Result<Arc<Matrix>> {
        shared(&self.head, || {
            let columns = self.columns()?;
            let (mut matrix, means) =
                (Matrix::zeros(self.shape, Some(Basis::for_head(&columns).into())), columns.means());
            let centred = |row: &[f32]| row.iter().zip(&means).map(|(value, mean)| value - mean).collect::<Vec<_>>();
            self.for_each_row(|index, row| matrix.set_row(index, &centred(row)))?;
            Ok(matrix)
        })
    }

    pub(super) fn table(&self) -> io::Result<Arc<Table>> {
        shared(&self.table, || {
            let mut table = Table::zeros(self.shape);
            self.for_each_row(|index, row| table.set_row(index, row))?;
            Ok(table)
        })
    }

    pub(super) fn resident(&self, precision: Precision) -> anyhow::Result<Arc<Resident>> {
        shared(&self.residents[usize::from(precision == Precision::F16)], || {
            let resident = Resident::empty(precision);
            resident.set(self.shape, self.read_all()?)?;
            Ok(resident)
        })
    }

    fn columns(&self) -> io::Result<Columns> {
        let mut columns = Columns::new(self.shape[1]);
        self.for_each_row(|_, row| columns.add(row))?;
        Ok(columns)
    }

    /// Reads in blocks, so that the f32 form of a large matrix is never in memory.
    fn for_each_row(&self, mut visit: impl FnMut(usize, &[f32])) -> io::Result<()> {
        const BLOCK: usize = 128;
        let [rows, width] = self.shape;
        for start in (0..rows).step_by(BLOCK) {
            let block = self.read_rows(start..rows.min(start + BLOCK))?;
            block.chunks_exact(width).enumerate().for_each(|(offset, row)| visit(start + offset, row));
        }
        Ok(())
    }
}

fn shared<T, E>(slot: &Mutex<Weak<T>>, make: impl FnOnce() -> Result<T, E>) -> Result<Arc<T>, E> {
    let mut slot = slot.lock();
    let form = slot.upgrade().map_or_else(|| make().map(Arc::new), Ok)?;
    *slot = Arc::downgrade(&form);
    Ok(form)
}
