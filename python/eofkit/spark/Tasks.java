// What Spark's executors run. _tasks.py compiles this with Janino, which has neither generics nor lambdas.
package eofkit;

import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Iterator;
import org.apache.hadoop.fs.ChecksumFileSystem;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.function.FlatMapFunction;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.GenericInternalRow;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.util.SerializableConfiguration;
import org.apache.spark.util.TaskCompletionListener;

/** Passes a partition on, if its executor sees a folder that only the driver makes. */
public class RequireFolder implements FlatMapFunction {
  final String folder;
  final SerializableConfiguration hadoop;

  public RequireFolder(String folder, SerializableConfiguration hadoop) {
    this.folder = folder;
    this.hadoop = hadoop;
  }

  FileSystem files() throws IOException {
    FileSystem files = new Path(folder).getFileSystem(hadoop.value());
    // Local files would each get a second, of checksums that nothing reads.
    return files instanceof ChecksumFileSystem ? ((ChecksumFileSystem) files).getRawFileSystem() : files;
  }

  public Iterator call(Object rows) throws IOException {
    // _tasks.py knows these words. The driver could not load an exception class of this file.
    if (!files().exists(new Path(folder))) throw new IOException("eofkit's folder is not shared");
    return new Cancellable((Iterator) rows);
  }
}

/** Not every source of rows notices that its task was killed. */
public class Cancellable implements Iterator {
  private final TaskContext task = TaskContext.get();
  private final Iterator rows;

  Cancellable(Iterator rows) { this.rows = rows; }

  public boolean hasNext() {
    task.killTaskIfInterrupted();
    return rows.hasNext();
  }

  public Object next() { return rows.next(); }
}

/** Diverts a column of arrays or vectors to a file in that folder. See BlockWriter. */
public class WriteBlock extends RequireFolder {
  final StructType schema;
  final int column;

  public WriteBlock(String folder, SerializableConfiguration hadoop, StructType schema, int column) {
    super(folder, hadoop);
    this.schema = schema;
    this.column = column;
  }

  public Iterator call(Object rows) throws IOException {
    BlockWriter writer = new BlockWriter((Iterator) super.call(rows), this);
    TaskContext.get().addTaskCompletionListener(writer);
    return writer;
  }
}

/**
 * Writes a partition's vectors as plain rows of numbers, with NaN for nulls, in a file that no other attempt
 * at the task uses. For each row it yields (other columns..., partition, index in that, null), and after the
 * last a receipt: (nulls..., partition, null, (attempt, absent, rows, length, other length)).
 *
 * The first `absent` rows have no vector, and so are not in the file. The first vector of another length
 * ends the partition.
 */
public class BlockWriter implements Iterator, TaskCompletionListener {
  private static final int BUFFER_BYTES = 256 << 10;  // It stays in a core's cache.
  // The fields of a vector, in both ml and mllib. A dense one has no indices.
  private static final int SIZE = 1, INDICES = 2, VALUES = 3, FIELDS = 4;

  private final Iterator input;
  private final WriteBlock job;
  private final StructField[] fields;
  private final boolean isArray, isFloat;
  private final int partition = TaskContext.get().partitionId();
  private final long attempt = TaskContext.get().taskAttemptId();

  private OutputStream file;
  private ByteBuffer buffer;
  private double[] dense;
  private long absent, rows;
  private int length, otherLength;
  private boolean isDone;

  BlockWriter(Iterator input, WriteBlock job) {
    this.input = input;
    this.job = job;
    fields = job.schema.fields();
    DataType type = fields[job.column].dataType();
    isArray = type instanceof ArrayType;
    isFloat = isArray && ((ArrayType) type).elementType() instanceof FloatType;
  }

  public boolean hasNext() { return !isDone; }

  public Object next() {
    int keys = fields.length - 1;
    Object[] cells = new Object[keys + 3];
    cells[keys] = Integer.valueOf(partition);
    try {
      if (otherLength == 0 && input.hasNext()) {
        InternalRow row = (InternalRow) input.next();
        for (int key = 0; key < keys; ++key) {
          int field = key < job.column ? key : key + 1;
          cells[key] = row.isNullAt(field) ? null : row.get(field, fields[field].dataType());
        }
        cells[keys + 1] = Long.valueOf(absent + rows);
        write(row);
      } else {
        cells[keys + 2] = finish();
      }
    } catch (IOException fault) {
      throw new UncheckedIOException(fault);
    }
    return new GenericInternalRow(cells);
  }

  /** Only a task that failed still has its file open. */
  public void onTaskCompletion(TaskContext context) { org.apache.hadoop.io.IOUtils.closeStream(file); }

  private void write(InternalRow row) throws IOException {
    if (row.isNullAt(job.column)) {
      writeGaps();
    } else if (isArray) {
      writeDense(row.getArray(job.column));
    } else {
      InternalRow vector = row.getStruct(job.column, FIELDS);
      if (vector.isNullAt(INDICES)) writeDense(vector.getArray(VALUES));
      else writeSparse(vector.getInt(SIZE), vector.getArray(INDICES), vector.getArray(VALUES));
    }
  }

  private void writeGaps() throws IOException {
    if (file == null) {
      ++absent;
      return;
    }
    startRow(length);
    for (int i = 0; i < length; ++i) {
      if (isFloat) buffer.putFloat(Float.NaN);
      else buffer.putDouble(Double.NaN);
    }
  }

  private void writeDense(ArrayData values) throws IOException {
    int count = values.numElements();
    if (count == 0) {
      writeGaps();
      return;
    }
    if (!startRow(count)) return;
    ByteBuffer bytes = buffer;
    int start = bytes.position();
    if (isFloat) {
      for (int i = 0; i < count; ++i)
        bytes.putFloat(start + 4 * i, values.isNullAt(i) ? Float.NaN : values.getFloat(i));
    } else {
      for (int i = 0; i < count; ++i)
        bytes.putDouble(start + 8 * i, values.isNullAt(i) ? Double.NaN : values.getDouble(i));
    }
    bytes.position(start + rowBytes());
  }

  private void writeSparse(int size, ArrayData indices, ArrayData values) throws IOException {
    if (size == 0) {
      writeGaps();
      return;
    }
    if (!startRow(size)) return;
    if (dense == null) dense = new double[size];
    Arrays.fill(dense, 0.0);
    for (int i = 0; i < indices.numElements(); ++i) dense[indices.getInt(i)] = values.getDouble(i);
    buffer.asDoubleBuffer().put(dense);
    buffer.position(buffer.position() + rowBytes());
  }

  /** Makes room for a row. Returns whether it is as long as the others. */
  private boolean startRow(int count) throws IOException {
    if (file == null) {
      length = count;
      buffer = ByteBuffer.allocate(Math.max(BUFFER_BYTES, rowBytes())).order(ByteOrder.LITTLE_ENDIAN);
      file = job.files().create(new Path(job.folder, Long.toString(attempt)));
    }
    if (count != length) {
      otherLength = count;
      return false;
    }
    if (buffer.remaining() < rowBytes()) flush();
    ++rows;
    return true;
  }

  private int rowBytes() { return Math.multiplyExact(length, isFloat ? 4 : 8); }

  private void flush() throws IOException {
    file.write(buffer.array(), 0, buffer.position());
    buffer.clear();
  }

  private InternalRow finish() throws IOException {
    if (file != null) {
      flush();
      file.close();
      file = null;
    }
    isDone = true;
    return new GenericInternalRow(new Object[] {Long.valueOf(attempt), Long.valueOf(absent), Long.valueOf(rows),
                                                Long.valueOf(length), Long.valueOf(otherLength)});
  }
}
